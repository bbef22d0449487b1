# Records who reads and changes the project's settings and data, and keeps that for 400 days.

terraform {
  required_version = ">= 1.5"
  required_providers {
    google = {
      source  = "registry.terraform.io/hashicorp/google"
      version = ">= 6.0, < 8.0"
    }
  }
}

variable "install_id" {
  type = string
}

variable "account_id" {
  description = "The project's id."
  type        = string
}

provider "google" {
  project = var.account_id
}

resource "google_project_iam_audit_config" "all" {
  project = var.account_id
  service = "allServices"

  audit_log_config {
    log_type = "ADMIN_READ"
  }
  audit_log_config {
    log_type = "DATA_READ"
  }
  audit_log_config {
    log_type = "DATA_WRITE"
  }
}

resource "google_logging_project_bucket_config" "audit" {
  project        = var.account_id
  location       = "global"
  bucket_id      = "audit-${var.install_id}"
  retention_days = 400
}

resource "google_logging_project_sink" "audit" {
  name        = "audit-${var.install_id}"
  destination = "logging.googleapis.com/${google_logging_project_bucket_config.audit.id}"
  filter      = "logName:\"cloudaudit.googleapis.com\""
}
