"""What has been released, held against later changes: the public surface and stored runs."""
