"""What a role's jobs need, as Terraform plans and the clouds' activity logs show it."""
