"""Pure rules from a provider's response to its counts, and from counts to a cost."""

from catalog.usage.answer import Cost, Line
from catalog.usage.calculator import cost, cost_of
from catalog.usage.counts import Reported, Usage
from catalog.usage.flags import FLAGS
from catalog.usage.request import CostRequest, decode_request

__all__ = ["FLAGS", "Cost", "CostRequest", "Line", "Reported", "Usage", "cost", "cost_of", "decode_request"]
