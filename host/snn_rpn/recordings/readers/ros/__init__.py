"""ROS bags. A module for each container finds the messages, and `payloads` decodes their events."""
