"""The runners: a module and a native source for each transport, and what they share."""
