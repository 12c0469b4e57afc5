"""Where PyIceberg has these builders."""

from bergy.table.appending import UpdateSnapshot
from bergy.table.maintenance import ExpireSnapshots
from bergy.table.update import ManageSnapshots

__all__ = ["ExpireSnapshots", "ManageSnapshots", "UpdateSnapshot"]
