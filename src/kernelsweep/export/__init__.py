"""Writes one variant as a folder that builds, checks and times itself without Python."""
