#!/bin/sh
# The unit is neither enabled nor restarted: it answers DHCP, and may be in the middle of an install.
if [ -d /run/systemd/system ]; then systemctl daemon-reload || true; fi
