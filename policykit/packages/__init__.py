"""Rule packages as signed bundles: building, storing and loading them."""
