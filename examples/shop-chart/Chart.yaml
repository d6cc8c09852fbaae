apiVersion: v2
name: shop
description: The chart of docs/how-to/release-gate.md.
version: 1.0.0
