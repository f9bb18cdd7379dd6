# Copy this file to keep another grid: `kernelsweep run sweep=NAME` takes sweep/NAME.yaml.
preset: default
