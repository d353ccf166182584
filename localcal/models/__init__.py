"""The model catalogue and store, the back ends, and the network gate."""
