"""Prints what cloud-init makes of a root file system's configuration and seed, as JSON.

It calls cloud-init's own parsers and mergers. It starts no datasource and runs no module.
"""
import json
import os
import sys
from unittest import mock

from cloudinit import distros, handlers, helpers, user_data, util
from cloudinit.config import schema
from cloudinit.distros import ug_util
from cloudinit.handlers.cloud_config import CloudConfigPartHandler

root = sys.argv[1]
base = util.read_conf_with_confd(root + "/etc/cloud/cloud.cfg")
meta, raw = util.read_seeded(base["datasource"]["NoCloud"]["seedfrom"].replace("file://", "file://" + root), retries=0)[:2]


class Paths(helpers.Paths):
    def get_ipath(self, name=None):
        return os.path.join(root, "instance", name or "")

    get_ipath_cur = get_ipath


class Distro:
    def get_default_user(self):
        return base["system_info"]["default_user"]


paths = Paths({"cloud_dir": root, "run_dir": root})
handler = CloudConfigPartHandler(paths)
others = []


def handle(_, filename, payload, headers):
    kind = headers["Content-Type"]
    if kind == "text/cloud-config":
        handler.handle_part(None, kind, filename, payload, "always", headers)
    else:
        others.append(payload if isinstance(payload, str) else payload.decode())


handler.handle_part(None, handlers.CONTENT_START, None, None, "always", {})
handlers.walk(user_data.UserDataProcessor(paths).process(raw), handle, None)
handler.handle_part(None, handlers.CONTENT_END, None, None, "always", {})
config = helpers.ConfigMerger(paths=paths, base_cfg=base).cfg

own = util.read_conf(root + "/etc/cloud/cloud.cfg.d/99-slipway.cfg")
if len(sys.argv) > 2:
    schema.validate_cloudconfig_schema(own, schema.get_schema(), strict=True)
users, _ = ug_util.normalize_users_groups(config, Distro())

# The commands that would make the users are noted, not run.
with mock.patch("cloudinit.subp.subp") as subp, mock.patch.object(util, "is_user", return_value=False):
    for name, settings in users.items():
        distros.Distro.add_user(mock.Mock(), name, **settings)
useradd = [call.args[0] for call in subp.call_args_list if call.args[0][0] == "useradd"]
json.dump({"id": meta["instance-id"], "config": config, "users": users, "useradd": useradd, "others": others}, sys.stdout)
