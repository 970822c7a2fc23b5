apiVersion: v2
name: notice
version: 0.1.0
