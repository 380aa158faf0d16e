"""The sandwich's six stages."""
