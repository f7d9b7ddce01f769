"""simlab beside its peers: `make bench`, or `make bench ARGS="--only cox --small"`."""
