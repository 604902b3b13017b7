<?php

namespace App\Models;

use Illuminate\Database\Eloquent\Model;

/** Its methods have no return types, as in older applications. */
class Customer extends Model
{
    public function orders()
    {
        return $this->hasMany(Order::class);
    }

    public function paidOrders()
    {
        // The newest come first.
        return $this->hasMany(Order::class)
            ->paid()
            ->latest();
    }

    public function dropOrders()
    {
        return $this->hasMany(Order::class)->tap(fn () => touch(base_path('called')))->delete();
    }

    public function welcome()
    {
        touch(base_path('called'));
        return $this->hasMany(Order::class);
    }
}
