"""The southbound driver for Tandem's own E2 service over gRPC, which nodes dial."""
