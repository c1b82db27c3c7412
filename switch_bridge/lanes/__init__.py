"""The queue that every delivery passes through."""

from switch_bridge.lanes.lane import Patience
from switch_bridge.lanes.replica import Duty, Replica
from switch_bridge.lanes.scheduler import Lanes
from switch_bridge.lanes.worker import CORE, Attempt, Held, Setback, Worker

__all__ = ["CORE", "Attempt", "Duty", "Held", "Lanes", "Patience", "Replica", "Setback", "Worker"]
