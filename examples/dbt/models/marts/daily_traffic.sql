{{ config(incremental_strategy='insert_overwrite', partition_by='day') }}

select day, region, count(*) as events, count(distinct user_id) as visitors, coalesce(sum(amount), 0) as revenue
from {{ ref('events') }}
{% if is_incremental() %}
-- The last day may have been incomplete, so it is computed again.
where day >= (select max(day) from {{ this }})
{% endif %}
group by day, region
