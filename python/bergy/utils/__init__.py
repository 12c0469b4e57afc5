"""Helpers that PyIceberg's scripts import."""
