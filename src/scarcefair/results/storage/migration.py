"""Bringing the records of an earlier format up to today's."""

from scarcefair.results.storage.record import FORMAT, Record

UNKNOWN = "unknown"
"""The revision of a user's code in a format 1 record, which did not state its hash."""

# What was built into release 0.1.0. Revision 1 is defined as its behaviour.
_FIRST_METHODS = {
    *("calibrated", "chzhen", "chzhen_blind", "constant", "donini", "fopu", "fopu_oracle"),
    *("hardt", "pseudo_label", "pu", "stream_threshold", "supervised", "unconstrained", "zafar"),
}
# The conditions added since, at the values that describe what that release did.
_NEW_CONDITIONS: dict[str, dict[str, object]] = {
    "batch": {"sampler": "random"},
    "consistency": {"sampler": "random"},
    "stream": {"most_flags": "any", "delay": 0},
}


def upgraded(record: Record) -> Record:
    """Return the record in today's format. Format 2 only added fields, so nothing is lost."""
    if record.format == FORMAT:
        return record
    revisions = {
        "protocol": 1,
        "method": 1 if record.method.name in _FIRST_METHODS else UNKNOWN,
        "base": UNKNOWN if "." in record.base.name else 1,
    }
    conditions = record.conditions | _NEW_CONDITIONS.get(record.protocol, {})
    if "sampler" in conditions:
        revisions["sampler"] = 1
    added = {"format": FORMAT, "revisions": revisions, "conditions": conditions}
    return record.model_copy(update=added)
