{{ config(materialized='table') }}

select region, count(*) as purchases, sum(amount) as revenue
from {{ ref('purchases') }}
group by region
