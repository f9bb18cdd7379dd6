"""From config to jobs. Nothing here imports a GPU library or opens a device."""
