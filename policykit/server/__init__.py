"""The hook over HTTP. Routes are thin callers of `admission.hook`."""
