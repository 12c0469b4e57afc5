shop:
  target: local
  outputs:
    local:
      type: bergy
      warehouse: "{{ env_var('SHOP_WAREHOUSE', 'warehouse') }}"
      schema: analytics
      threads: 4
    served:
      type: bergy
      uri: "{{ env_var('SHOP_CATALOG', 'http://127.0.0.1:8181') }}"
      schema: analytics
      threads: 4
