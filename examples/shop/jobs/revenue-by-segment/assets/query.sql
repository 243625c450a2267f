with spending as (
    select user_id, count(*) as orders, sum(amount) as revenue
    from sales.orders
    where status = 'paid'
    group by user_id
)

select
    u.segment,
    count(*) as users,
    cast(coalesce(sum(s.orders), 0) as bigint) as orders,
    coalesce(sum(s.revenue), 0) as revenue,
    cast(sum(u.ltv) as decimal(12, 2)) as expected_revenue
from ltv.users as u
left join spending as s on s.user_id = u.user_id
group by u.segment
order by u.segment
