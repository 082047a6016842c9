"""Networks that we train. The link edge/networks puts them into the package."""
