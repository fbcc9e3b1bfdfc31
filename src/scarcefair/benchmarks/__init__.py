"""From a study file to records: planning, protocols and execution."""
