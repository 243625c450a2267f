select
    o.order_id,
    o.ordered_at,
    o.user_id,
    u.country,
    p.category,
    o.status,
    cast(o.quantity * p.price as decimal(12, 2)) as amount
from raw.orders as o
left join raw.users as u on u.user_id = o.user_id
left join raw.products as p on p.product_id = o.product_id
where o.status <> 'cancelled'
    and o.ordered_at >= timestamptz '{{ .DSTART }}'
    and o.ordered_at < timestamptz '{{ .DEND }}'
