apiVersion: v2
name: shop
description: A web server with a CRD, a claim and a secret, for the tests of add-ons
version: 1.0.0
