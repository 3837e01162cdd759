"""The networks, in torch. Each network's module opens with the shapes of its tensors."""
