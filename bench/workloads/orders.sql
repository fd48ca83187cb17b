-- Generates a shop's orders, indexes them and asks a few questions.
create table customers(id integer primary key, name text, country text);
create table orders(id integer primary key, customer integer, cents integer, day text);

with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into customers select i, printf('customer %05d', i * 7919 % 20000), char(65 + i % 26) from n;

with recursive n(i) as (select 1 union all select i + 1 from n where i < 150000)
insert into orders
select i, 1 + i * 48271 % 20000, i * 16807 % 9973, date('2024-01-01', (i % 366) || ' days') from n;

create index orders_by_customer on orders(customer, day);

select 'best country: ' || country
from orders join customers on customers.id = customer
group by country order by sum(cents) desc limit 1;

select 'busiest month: ' || strftime('%Y-%m', day)
from orders group by 1 order by count(*) desc, 1 limit 1;

select 'orders by names with a 42: ' || count(*)
from orders join customers on customers.id = customer where name like '%42%';
