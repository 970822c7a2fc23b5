image: lab.test/web
greeting: hello
token: ""
# Only one release of a cluster can own the CRD.
crd: false
# The volume to claim, if any.
volume: ""
# The server starts only once this URL answers.
gate: ""
