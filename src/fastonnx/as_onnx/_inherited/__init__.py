"""This folder is on `sys.path` under the switch."""
