from django.db import migrations, models


def key() -> tuple[str, models.Field]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            "Customer",
            [key(), ("name", models.CharField(max_length=80)), ("email", models.EmailField(unique=True))],
        ),
        migrations.CreateModel("Tag", [key(), ("label", models.CharField(max_length=30))]),
        migrations.CreateModel(
            "Order",
            [
                key(),
                ("customer", models.ForeignKey("shop.Customer", models.CASCADE, related_name="orders")),
                ("tags", models.ManyToManyField("shop.Tag", blank=True)),
                ("total", models.DecimalField(max_digits=8, decimal_places=2)),
                ("is_paid", models.BooleanField(default=False)),
                ("placed_at", models.DateTimeField(null=True, blank=True)),
            ],
        ),
        migrations.CreateModel(
            "Line",
            [
                key(),
                ("order", models.ForeignKey("shop.Order", models.CASCADE)),
                ("product", models.CharField(max_length=80)),
                ("quantity", models.PositiveIntegerField()),
            ],
        ),
    ]
