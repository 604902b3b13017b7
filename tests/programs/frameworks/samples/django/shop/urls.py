from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from . import views

api = SimpleRouter()
api.register("api/customers", views.CustomerViewSet)

app_name = "shop"
urlpatterns = [
    path("orders/<int:pk>/", views.OrderDetail.as_view(), name="order"),
    path("orders/<int:pk>/refund/", views.refund, name="refund"),
    re_path(r"^archive/(?P<year>[0-9]{4})/$", views.archive, name="archive"),
    *api.urls,
]
