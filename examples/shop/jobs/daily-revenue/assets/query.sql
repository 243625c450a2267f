select
    cast(ordered_at as date) as day,
    category,
    count(*) as orders,
    coalesce(sum(amount) filter (where status = 'paid'), 0) as revenue,
    coalesce(sum(amount) filter (where status = 'refunded'), 0) as refunds
from sales.orders
where ordered_at >= timestamptz '{{ .DSTART }}'
    and ordered_at < timestamptz '{{ .DEND }}'
group by 1, 2
