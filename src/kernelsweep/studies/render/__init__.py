"""Frame times without a monitor: our own checked scenes through EGL, and glmark2 where it is installed."""
