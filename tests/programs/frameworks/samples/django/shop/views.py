from django import forms
from django.contrib.auth.decorators import login_required, permission_required
from django.contrib.auth.mixins import LoginRequiredMixin
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST
from django.views.generic import DetailView
from rest_framework import permissions, serializers, viewsets

from .models import Customer, Order


class RefundForm(forms.Form):
    reason = forms.CharField(max_length=200)


@require_POST
@login_required
@permission_required("shop.change_order")
def refund(request: HttpRequest, pk: int) -> JsonResponse:
    return JsonResponse({"order": pk, "accepted": RefundForm(request.POST).is_valid()})


def archive(request: HttpRequest, year: str) -> JsonResponse:
    return JsonResponse({"orders": Order.objects.filter(placed_at__year=year).count()})


class OrderDetail(LoginRequiredMixin, DetailView):
    model = Order


class CustomerSerializer(serializers.ModelSerializer):
    class Meta:
        model = Customer
        fields = ["id", "name", "email"]


class CustomerViewSet(viewsets.ModelViewSet):
    queryset = Customer.objects.all()
    serializer_class = CustomerSerializer
    permission_classes = [permissions.IsAdminUser]
