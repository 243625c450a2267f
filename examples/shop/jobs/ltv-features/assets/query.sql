select
    u.user_id,
    u.email,
    count(o.order_id) as orders,
    cast(coalesce(sum(o.amount), 0) as double precision) as spent,
    (select count(distinct cast(ordered_at as date)) from sales.orders) as days_observed
from raw.users as u
left join sales.orders as o on o.user_id = u.user_id and o.status = 'paid'
group by u.user_id, u.email
