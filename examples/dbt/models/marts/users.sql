{{ config(incremental_strategy='merge', unique_key='user_id', table_properties={'write.merge.mode': 'merge-on-read'}) }}

select user_id, min(ts) as first_seen, max(ts) as last_seen, count(*) as events, coalesce(sum(amount), 0) as spent
from {{ ref('events') }}
{% if is_incremental() %}
where user_id in (select user_id from {{ ref('events') }} where ts > (select max(last_seen) from {{ this }}))
{% endif %}
group by user_id
