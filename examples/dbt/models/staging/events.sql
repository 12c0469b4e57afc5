select event_id, ts, cast(ts as date) as day, user_id, kind,
       coalesce(region, 'Elsewhere') as region,
       cast(amount as decimal(12, 2)) as amount
from {{ source('raw', 'events') }} as e
left join {{ ref('countries') }} as c on c.code = e.country
