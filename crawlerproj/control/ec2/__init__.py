"""Sizes an EC2 Auto Scaling group, and drains an instance before it is terminated."""
