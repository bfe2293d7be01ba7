"""An outdoor shop on django-oscar: the storefront `shop`, and its dashboard `shop-admin`."""
