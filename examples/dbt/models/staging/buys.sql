select event_id, ts, user_id, region, amount
from {{ ref('events') }}
where kind = 'buy'
