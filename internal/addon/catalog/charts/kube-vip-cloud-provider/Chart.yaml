apiVersion: v2
name: kube-vip-cloud-provider
description: Gives Services the addresses that kube-vip announces
version: 1.0.0
