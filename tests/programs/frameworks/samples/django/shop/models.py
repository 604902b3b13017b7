from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=80)
    email = models.EmailField(unique=True)


class Tag(models.Model):
    label = models.CharField(max_length=30)


class OrderManager(models.Manager):
    def get_queryset(self) -> models.QuerySet:
        return super().get_queryset().select_related("customer")

    def paid(self) -> models.QuerySet:
        return self.filter(is_paid=True)


class Order(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="orders")
    tags = models.ManyToManyField(Tag, blank=True)
    total = models.DecimalField(max_digits=8, decimal_places=2)
    is_paid = models.BooleanField(default=False)
    placed_at = models.DateTimeField(null=True, blank=True)

    objects = OrderManager()


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.CharField(max_length=80)
    quantity = models.PositiveIntegerField()
