"""One `kubectl apply` or `helm upgrade`. No controller makes a pod here."""
