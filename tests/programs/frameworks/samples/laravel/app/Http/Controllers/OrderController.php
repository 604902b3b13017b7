<?php

namespace App\Http\Controllers;

use App\Http\Requests\RefundRequest;
use App\Models\Order;
use Illuminate\Http\Request;
use Illuminate\Routing\Controller;
use Illuminate\Support\Facades\Gate;

class OrderController extends Controller
{
    public function __construct()
    {
        $this->middleware('auth')->except('show');
    }

    public function show(Order $order): Order
    {
        return $order;
    }

    public function update(Request $request, Order $order): bool
    {
        Gate::authorize('update', $order);
        return $order->update($request->validate([
            'total' => 'required|numeric', // Don't round it (yet.
            'note' => ['nullable', 'in:a,b'],
        ]));
    }

    public function refund(RefundRequest $request, Order $order): bool
    {
        return $order->update(['is_paid' => false]);
    }
}
