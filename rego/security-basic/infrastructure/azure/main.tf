# Copies the subscription's activity log to a workspace, which keeps it for 400 days.

terraform {
  required_version = ">= 1.5"
  required_providers {
    azurerm = {
      source  = "registry.terraform.io/hashicorp/azurerm"
      version = "~> 4.0"
    }
  }
}

variable "install_id" {
  type = string
}

variable "account_id" {
  description = "The subscription's id."
  type        = string
}

variable "region" {
  type = string
}

provider "azurerm" {
  subscription_id = var.account_id
  features {}
}

resource "azurerm_resource_group" "audit" {
  name     = "audit-${var.install_id}"
  location = var.region
}

resource "azurerm_log_analytics_workspace" "audit" {
  name                = "audit-${var.install_id}"
  location            = var.region
  resource_group_name = azurerm_resource_group.audit.name
  sku                 = "PerGB2018"
  retention_in_days   = 400
}

resource "azurerm_monitor_diagnostic_setting" "activity" {
  name                       = "audit-${var.install_id}"
  target_resource_id         = "/subscriptions/${var.account_id}"
  log_analytics_workspace_id = azurerm_log_analytics_workspace.audit.id

  enabled_log {
    category = "Administrative"
  }
  enabled_log {
    category = "Policy"
  }
  enabled_log {
    category = "Security"
  }
}
