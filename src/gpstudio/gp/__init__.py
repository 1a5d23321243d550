"""The model: a kernel, a likelihood and a method of inference, which vary independently."""
