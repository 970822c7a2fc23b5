apiVersion: v2
name: kube-vip
description: kube-vip, for the API address or for Services
version: 1.0.0
