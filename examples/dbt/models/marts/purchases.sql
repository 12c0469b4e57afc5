{{ config(incremental_strategy='append', partition_by='month(ts)') }}

select * from {{ ref('buys') }}
{% if is_incremental() %}
where ts > (select max(ts) from {{ this }})
{% endif %}
